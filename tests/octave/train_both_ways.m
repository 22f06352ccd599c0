function train_both_ways(cases)
% Each row of CASES is an algorithm and a task. Dense and sparse rows must give one model, which beats guessing.
    randn('state', 1);
    n = 400;
    labels = 1 + mod((1:n)', 3);
    centres = 4 * eye(3);
    X = (centres(labels, :) + randn(n, 3) / 2) .* (randn(n, 3) > -2.5);
    targets = struct('binary', 2 * (labels == 1) - 1, 'multiclass', labels, 'regression', X * [1; -2; 0.5]);
    for k = 1:rows(cases)
        Y = targets.(cases{k, 2});
        options = init_options(cases{k, 1}, n, cases{k, 2});
        [model, result] = ol_train(Y, X, options);
        assert(isequal(model, ol_train(Y, sparse(X), options)), '%s %s differs when sparse', cases{k, :});
        assert(size(result.nb_SV), size(result.mistakes));
        if isfield(result, 'mse')
            assert(mean((ol_predict(model, X) - Y) .^ 2) < var(Y) / 2, '%s %s learned nothing', cases{k, :});
        else
            assert(mean(ol_predict(model, X) ~= Y) < 0.2, '%s %s learned nothing', cases{k, :});
        end
    end
end
