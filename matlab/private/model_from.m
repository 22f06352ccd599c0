function model = model_from(reply)
%MODEL_FROM The struct that users hold, from a reply that describes a model.

    short_names = struct('binary', 'bc', 'multiclass', 'mc', 'regression', 'regression');
    model.method = reply.algorithm;
    model.task_type = short_names.(reply.task);
    model.classes = reply.classes;
    if ~isempty(reply.intercepts)
        model.(weights_field(model)) = reshape(reply.weights, [], numel(reply.intercepts))';
        model.intercept = reply.intercepts(:);
        model.fingerprint = fingerprint(model);
    end
    model.bytes = reply.bytes;
end
