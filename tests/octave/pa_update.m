function [model, prediction, loss] = pa_update(y, x, model)
% PA-I, for two classes or more.
    if isfield(model, 'w')
        score = model.w * x';
        prediction = 2 * (score >= 0) - 1;
        loss = max(0, 1 - y * score) * any(x);
        model.w = model.w + min(model.C, loss / max(x * x', realmin)) * y * x;
        return
    end
    scores = model.W * x';
    [~, prediction] = max(scores);
    own = scores(y);
    scores(y) = -Inf;
    [best, rival] = max(scores);
    loss = max(0, 1 - own + best);
    model.W([y, rival], :) = model.W([y, rival], :) + min(model.C, loss / (2 * x * x')) * [x; -x];
end
