function options = init_options(algorithm, n, task)
%INIT_OPTIONS The default options of a learner, for ol_train.
%   options = init_options(ALGORITHM, N, TASK)
%
%   N is the number of rows, and TASK is 'bc' (the default), 'mc' or 'regression'. OPTIONS has the fields
%       method, task_type   ALGORITHM and TASK
%       id_list             the rows to learn, in order: at first 1:N
%       t_tick              the rows between the points of the curves: at first N / 15
%   and one for each of the learner's parameters, such as C, eta or r. You may add scale, intercept, embed, pairs, seed,
%   balance, classes and weights.
%
%   ALGORITHM may be the handle of your own update. OPTIONS then goes to run_experiment or demo.
%
%   See also OL_TRAIN, RUN_EXPERIMENT.

    narginchk(2, 3);
    if nargin < 3
        task = 'bc';
    end
    n = check_count(n, 'the number of rows');
    options.method = algorithm;
    options.task_type = as_text(task, 'the task');
    options.id_list = 1:n;
    options.t_tick = default_tick(n);
    if isa(algorithm, 'function_handle')
        return
    end
    reply = gateway('defaults', struct('algorithm', as_text(algorithm, 'the algorithm'), 'task', options.task_type));
    for k = 1:numel(reply.names)
        options.(reply.names{k}) = str2double(reply.values{k});
        if isnan(options.(reply.names{k}))
            options.(reply.names{k}) = reply.values{k};
        end
    end
end
