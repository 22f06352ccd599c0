% ol_train against the formulas, and models as values.
[digits, X] = ol_read('digits');
Y = 2 * (digits > 4) - 1;
n = numel(Y);

options = init_options('PA1', n, 'bc');
assert([options.C, options.t_tick], [1, 120]);
rand('state', 1);
options.id_list = randperm(n, 500);
options.t_tick = 70;
options.C = 1e-4;
[model, result] = ol_train(Y, X, options);
plain = struct('w', zeros(1, 64), 'C', options.C);
for t = 1:500
    row = options.id_list(t);
    [plain, predicted(t), loss(t)] = pa_update(Y(row), full(X(row, :)), plain);
end
wrong = cumsum(predicted ~= Y(options.id_list)');
updates = cumsum(loss > 0);
points = 70:70:500;
assert(model.w, plain.w, 1e-12);
assert(result.predictions, predicted');
assert({result.err_count, result.rows, result.nb_SV}, {wrong(end), points, updates(points)});
assert(result.mistakes, wrong(points) ./ points);
assert(all(diff([0, result.ticks, result.run_time]) > 0));

% W has a row for each class, and with the intercepts gives the scores.
options = init_options('M_AROW', n, 'mc');
options.covariance = 'diagonal';
options.intercept = true;
model = ol_train(uint8(digits), single(full(X)), options);
[labels, scores, probabilities] = ol_predict(model, X);
[~, best] = max(scores, [], 2);
assert({size(model.W), model.classes, labels}, {[10, 64], 0:9, best - 1});
assert(scores, X * model.W' + model.intercept', 1e-9);
assert(sum(probabilities, 2), ones(n, 1), 1e-9);
[labels, scores] = ol_predict(model, zeros(0, 64));
assert({size(labels), size(scores)}, {[0, 1], [0, 10]});

% Going on from a copy leaves the original, and equals one run. A model survives a MAT file.
options.id_list = 1:1000;
first = ol_train(digits, X, options);
save('-v7', 'first.mat', 'first');
second = ol_train(digits(1001:end), X(1001:end, :), [], load('first.mat').first);
assert(second.bytes, model.bytes);
options.id_list = 1001:n;
assert(ol_train(digits, X, options, first).W, model.W);

% The distance between points changes nothing, even where the whole data's range is needed.
options = init_options('arow', n, 'bc');
options.scale = 'minmax';
assert(ol_train(Y, X, setfield(options, 't_tick', 1)).w, ol_train(Y, X, setfield(options, 't_tick', 2 * n)).w);

% Labels keep their spelling.
words = {'été'; 'a, b'};
options = init_options('perceptron', 2, 'bc');
[model, result] = ol_train(words, eye(2), options);
assert({ol_predict(model, [1 0; 0 1]), result.err_count}, {words, 1});
assert(ol_predict(ol_train([0.1; 1 / 3], eye(2), options), eye(2)), [0.1; 1 / 3]);
assert(ol_train([5; 5], eye(2), setfield(options, 'classes', [7, 5])).classes, [7, 5]);

% NaN is a missing cell or label, and weights scale the steps.
options = init_options('perceptron', 3, 'bc');
options.weights = [2, 1, 0];
[model, result] = ol_train([-1; NaN; 1], [1 NaN; 5 5; 1 1], options);
assert({model.w, result.err_count, result.mistakes}, {[-2, 0], 2, [1, 1, 1]});

[Y, X] = ol_read('diabetes', 'task', 'regression');
[model, result] = ol_train(Y, X, init_options('rls', numel(Y), 'regression'));
assert(result.mse, mean((result.predictions - Y) .^ 2), -1e-12);
assert(ol_predict(model, X), X * model.w' + model.intercept, -1e-6);

file = fopen('gaps.csv', 'w');
fprintf(file, 'id,a,b,kind\n1,1.5,,no\n2,0,2,yes\n3,4,5,\n');
fclose(file);
[Y, X, weights] = ol_read('gaps', 'csv', 'ignore', {'id'}, 'target', 'kind');
assert({Y, full(X), weights}, {{'no'; 'yes'; ''}, [1.5 NaN; 0 2; 4 5], [1; 1; 0]});
