function [labels, scores, probabilities] = ol_predict(model, X)
%OL_PREDICT Predict the rows of a dense or sparse matrix.
%   [labels, scores, probabilities] = ol_predict(MODEL, X)
%
%   Each output has a row for each row of X. LABELS are spelled as in training, and in regression are the values. SCORES
%   has one column, or in a multiclass task one for each of MODEL.classes. PROBABILITIES has one for each class.
%
%   See also OL_TRAIN, OL_LOAD.

    narginchk(2, 2);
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
