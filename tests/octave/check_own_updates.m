% An update written in MATLAB gets the same tuning and permutations as the built-in learners.
[digits, X] = ol_read('digits');
[digits, X] = deal(10 * digits(1:200), X(1:200, :) / 16);
quick = {'runs', 2, 'plot', false};

options = init_options(@pa_update, 200);
options.grid.C = 2 .^ (-4:4);
for task = {{'bc', digits > 40}, {'mc', digits}}
    c = run_experiment(task{1}{1}, {task{1}{2}, X}, options, 'algorithms', 'pa1', quick{:});
    [built_in, own] = deal(c.results(1), c.results(2));
    assert({own.algorithm, own.params.C}, {'pa_update', built_in.params.C});
    assert(own.curve.mistake_rate, built_in.curve.mistake_rate);
    assert(own.updates.mean, built_in.updates.mean);
end

c = run_experiment('bc', {digits > 40, X}, @(y, x, model) deal(model, y, 0), quick{:}, 'report', 'page.html');
assert({numel(c.results), c.results(end).algorithm, c.results(end).mistake_rate.mean}, {17, 'update1', 0});
assert(~isempty(strfind(fileread('page.html'), 'update1')));

% The first model has the options' fields, Sigma where there is an a, and what init adds.
options = struct('a', 3, 'init', @(model) setfield(model, 'class', model.nb_class));
options.method = @(y, x, model) deal(model, model.class, isequal(model.Sigma, 3 * eye(64)) && model.t == 1);
c = demo('mc', options, {digits, X}, quick{:});
assert([c.results.mistake_rate.mean, c.results.updates.mean], [mean(digits ~= 90), 200], 1e-12);

% A target arrives scaled, unless the scale is none.
count_large = @(y, x, model) deal(model, y, y > 50);
c = demo('regression', count_large, {digits + 1000, X}, quick{:});
assert(c.results.updates.mean, 0);
c = demo('regression', count_large, {digits + 1000, X}, quick{:}, 'scale', 'none');
assert([c.results.updates.mean, c.results.mse.mean], [200, 0]);

% An error comes back as it was raised, and the toolbox goes on working, also from within an update.
data = {digits, X};
raises('mine', '100% wrong', @() demo('mc', @(y, x, model) deal(model, evalc('error(''onlearn:mine'', ''100%% wrong'')'), 0), data));
raises('usage', 'classes are 1 to 10', @() demo('mc', @(y, x, model) deal(model, 0, 0), data));
raises('usage', 'one finite prediction', @() demo('mc', @(y, x, model) deal(model, x, 0), data));
raises('usage', 'arow', @() demo('mc', struct('method', @pa_update, 'init', @(model) init_options('arrow', 1)), data));
raises('usage', 'grid.C', @() demo('mc', struct('method', @pa_update, 'grid', struct('C', [])), data));
trained = ol_train(digits, X, init_options('pa1', 200, 'mc'));
c = demo('mc', @(y, x, model) deal(model, 1 + ol_predict(trained, x) / 10, 0), data, 'runs', 1, 'plot', false);
assert(c.results.mistake_rate.mean, mean(ol_predict(trained, X) ~= digits), 1e-12);
