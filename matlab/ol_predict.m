function [labels, scores, probabilities] = ol_predict(model, X, horizon)
%OL_PREDICT Predict the rows of a dense or sparse matrix.
%   [labels, scores, probabilities] = ol_predict(MODEL, X)
%   [labels, scores, probabilities] = ol_predict(MODEL, X, 'fresh')
%
%   Each output has a row for each row of X. LABELS are spelled as in training, and in regression are the values. SCORES
%   has one column, or in a multiclass task one for each of MODEL.classes. PROBABILITIES has one for each class.
%
%   With 'fresh', each row is taken as the very next one after the model's last label, and not as one that may come
%   much later.
%
%   See also OL_TRAIN, OL_LOAD.

    narginchk(2, 3);
    if nargin > 2
        if ~strcmp(as_text(horizon, 'the third argument'), 'fresh')
            error('onlearn:usage', 'the third argument can only be ''fresh''');
        end
        request.fresh = 1;
    end
    request.bytes = checked_bytes(model);
    request.Xt = checked_numbers(X, 'X')';
    request.outputs = nargout;
    reply = gateway('predict', request);
    labels = labels_at(model.classes, reply.predictions);
    if nargout > 1
        columns = 1;
        if strcmp(model.task_type, 'mc')
            columns = numel(model.classes);
        end
        scores = reshape(reply.scores, columns, size(X, 1))';
    end
    if nargout > 2
        probabilities = reshape(reply.probabilities, numel(model.classes), size(X, 1))';
    end
end
