function draw_figures(comparison)
%DRAW_FIGURES The three figures of a comparison: error, updates and time, against the rows seen.

    if strcmp(comparison.task, 'regression')
        draw(comparison, {'scaled_mse', 'mse'}, 'Mean squared error so far', 'linear');
    else
        draw(comparison, {'mistake_rate'}, 'Mistake rate so far', 'linear');
    end
    if isfield(comparison.results, 'support')
        draw(comparison, {'support', 'updates'}, 'Support vectors, or updates', 'linear');
    else
        draw(comparison, {'updates'}, 'Updates', 'linear');
    end
    draw(comparison, {'seconds'}, 'Time (seconds)', 'log');
end

function draw(comparison, measures, quantity, scale)
% Each learner shows the first of MEASURES that it has.
    colours = [0 114 178; 213 94 0; 0 158 115; 204 121 167; 230 159 0; 86 180 233; 0 0 0; 140 86 75] / 255;
    styles = {'-', '--', ':', '-.'};
    window = figure('Name', quantity, 'NumberTitle', 'off');
    set(window, 'Position', get(window, 'Position') .* [1 1 0 0] + [0 0 800 500]);
    ax = axes('Parent', window, 'YScale', scale, 'Box', 'on', 'XGrid', 'on', 'YGrid', 'on', 'XLim', [0, comparison.rows]);
    [curves, names] = deal({});
    for k = 1:numel(comparison.results)
        curve = comparison.results(k).curve;
        shown = measures(isfield(curve, measures));
        if ~isempty(shown)
            curves{end + 1} = line(curve.rows, curve.(shown{1}), 'Parent', ax, 'LineWidth', 1.5, ...
                'Color', colours(1 + mod(k - 1, 8), :), 'LineStyle', styles{1 + mod(floor((k - 1) / 8), 4)}); %#ok<AGROW>
            names{end + 1} = comparison.results(k).algorithm; %#ok<AGROW>
        end
    end
    xlabel(ax, 'Rows');
    ylabel(ax, quantity);
    title(ax, plain(comparison.data), 'Interpreter', 'none');
    if ~isempty(names)
        set(legend([curves{:}], cellfun(@plain, names, 'UniformOutput', false), 'Location', 'eastoutside'), 'Interpreter', 'none');
    end
end

function text = plain(text)
% Octave hands text to gnuplot in a script, where a quote or a backtick would be acted on.
    text(double(text) < 32 | ismember(text, '`"\')) = '?';
end
