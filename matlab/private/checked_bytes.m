function bytes = checked_bytes(model)
%CHECKED_BYTES The state of a model. Its weights are a copy, so an edit to them would be lost without a word.

    if ~(isstruct(model) && isscalar(model) && all(isfield(model, {'bytes', 'task_type'})) && isa(model.bytes, 'uint8'))
        error('onlearn:usage', 'the model must be a struct from ol_train or ol_load');
    end
    bytes = model.bytes;
    name = weights_field(model);
    if isfield(model, name) && isfield(model, 'fingerprint') && ~isequal(fingerprint(model), model.fingerprint)
        error('onlearn:usage', 'model.%s and model.intercept are for reading, and one of them was changed', name);
    end
end
