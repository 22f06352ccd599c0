function [format, pairs] = split_format(inputs)
%SPLIT_FORMAT Take the optional format from the front of a list of names and values.
%   LIBOL lets 'm' or 'c' follow the format, to choose between its two implementations. Here there is one.

    is_among = @(value, words) ischar(value) && any(strcmp(value, words));
    if mod(numel(inputs), 2) == 0 && ~isempty(inputs) && is_among(inputs{1}, {'mat', 'libsvm', 'arff'}) ...
            && is_among(inputs{2}, {'m', 'c'})
        inputs(2) = [];
    end
    format = '';
    pairs = inputs(1 + mod(numel(inputs), 2):end);
    if mod(numel(inputs), 2) == 1 && ~isempty(inputs{1})
        format = as_text(inputs{1}, 'the format');
    end
end
