function [Y, X, weights] = ol_read(dataset, varargin)
%OL_READ Read a data set in any of onlearn's formats.
%   [Y, X, weights] = ol_read(DATASET)
%   [Y, X, weights] = ol_read(DATASET, FORMAT)
%   [Y, X, weights] = ol_read(..., NAME, VALUE, ...)
%
%   DATASET is a path, or the name of a file in a data folder. Y is a column of numbers, or of text in a cell array.
%   X is sparse, with NaN for a missing cell. WEIGHTS has the weight of each row.
%
%   The options 'task', 'target', 'classes', 'ignore', 'text', 'nominal', 'hash_bits', 'ngrams' and 'cross' are the
%   command line's flags.
%
%   See also OL_TRAIN, RUN_EXPERIMENT.

    narginchk(1, Inf);
    [format, reading] = split_format(varargin);
    at = 2 * find(strcmp(reading(1:2:end), 'task'), 1);
    request = file_request(dataset, format, reading(setdiff(1:numel(reading), [at - 1, at])));
    if ~isempty(at)
        request.task = as_text(reading{at}, 'the task');
    end
    reply = gateway('read', request);
    if ~reply.is_positional
        warning('onlearn:columns', ['categories, words or hashed indices became columns of X, ' ...
                                    'which need not match those of another file']);
    end
    Y = labels_at(reply.classes, reply.targets);
    X = sparse(reply.i, reply.j, reply.values, numel(Y), reply.features);
    weights = reply.row_weights(:);
end
