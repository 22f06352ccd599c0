function pairs = text_pairs(pairs)
%TEXT_PAIRS Names and values in turn, all as text. A list of words becomes one, with commas between.

    if mod(numel(pairs), 2) ~= 0
        error('onlearn:usage', 'options come in pairs of a name and a value');
    end
    for k = 1:2:numel(pairs)
        pairs{k} = as_text(pairs{k}, 'an option''s name');
        if iscellstr(pairs{k + 1})
            pairs{k + 1} = strjoin(pairs{k + 1}(:)', ',');
        end
        pairs{k + 1} = as_text(pairs{k + 1}, pairs{k});
    end
end
