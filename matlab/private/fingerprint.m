function sums = fingerprint(model)
%FINGERPRINT Two sums over the bits of a model's weights. They are whole numbers, and so the same on every machine.

    weights = model.(weights_field(model));
    words = double(typecast(full(double([weights(:); model.intercept(:)])), 'uint16'));
    sums = [sum(words), sum(words(:) .* mod((1:numel(words))', 251))];
end
