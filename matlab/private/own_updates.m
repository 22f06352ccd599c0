function [request, hooks] = own_updates(request, updates)
%OWN_UPDATES Add users' updates to a comparison, and make the hooks through which the library runs them.
%   Each update is a function handle, or an options struct whose method is one.

    request.updates = cell(size(updates));
    for k = 1:numel(updates)
        options = completed(updates{k}, k, request.task);
        request.updates{k} = options.name;
        request.(sprintf('tuned%d', k)) = fieldnames(options.grid);
        for name = fieldnames(options.grid)'
            request.(sprintf('grid%d_%s', k, name{1})) = default_and_grid(options, name{1});
        end
        updates{k} = options;
    end
    hooks.begin = @(~, numbers) begin(updates{numbers(1)}, numbers(2), numbers(3), numbers(4:end));
    hooks.step = @step;
end

function options = completed(options, number, task)
    if ~isstruct(options)
        options = struct('method', options);
    end
    if ~(isscalar(options) && isfield(options, 'method') && isa(options.method, 'function_handle'))
        error('onlearn:usage', 'options.method must be a function handle here; name a built-in learner in ''algorithms''');
    end
    if ~isfield(options, 'name')
        options.name = regexprep(func2str(options.method), '^@.*', sprintf('update%d', number));
    end
    options.name = as_text(options.name, 'options.name');
    if ~isfield(options, 'grid')
        options.grid = struct();
    elseif ~(isstruct(options.grid) && isscalar(options.grid))
        error('onlearn:usage', 'options.grid must be a struct, with a vector of values for each parameter');
    end
    options.task_type = task;
end

function values = default_and_grid(options, name)
    values = options.grid.(name);
    if isnumeric(values) && ~isempty(values)
        default = values(1);
        if isfield(options, name)
            default = options.(name);
        end
        values = [double(default(:)); double(values(:))];
    end
    if ~(isnumeric(values) && isreal(values) && all(isfinite(values)) && numel(values) == 1 + numel(options.grid.(name)))
        error('onlearn:usage', 'options.grid.%s must hold finite numbers, and options.%s at most one', name, name);
    end
    values = full(values);
end

function [state, answer] = begin(options, features, classes, tuned)
    state = struct('name', options.name, 'update', options.method, 'classes', 0, 'model', []);
    answer = [0, 0];
    try
        model = rmfield(options, intersect(fieldnames(options), {'method', 'name', 'grid', 'init', 'id_list', 't_tick'}));
        names = fieldnames(options.grid);
        for k = 1:numel(names)
            model.(names{k}) = tuned(k);
        end
        if strcmp(weights_field(model), 'W')
            [state.classes, model.nb_class] = deal(classes);
        end
        model.(weights_field(model)) = zeros(max(state.classes, 1), features);
        model.t = 1;
        if isfield(model, 'a')
            model.Sigma = model.a * eye(features);
        end
        if isfield(options, 'init')
            model = options.init(model);
        end
        state.model = model;
    catch problem
        answer = failure(problem);
    end
end

function [state, answer] = step(state, numbers)
    try
        [state.model, prediction, loss] = state.update(numbers(1), numbers(2:end), state.model);
        answer = full([double(prediction), double(loss)]);
        if ~(isscalar(prediction) && isscalar(loss) && isreal(answer) && isfinite(prediction) && ~isnan(loss))
            error('onlearn:usage', '%s must return its model, one finite prediction, and one loss', state.name);
        elseif state.classes > 0 && ~any(prediction == 1:state.classes)
            error('onlearn:usage', '%s predicted %g, and the classes are 1 to %d', state.name, prediction, state.classes);
        end
    catch problem
        answer = failure(problem);
    end
end

function answer = failure(problem)
% An error may not pass through the library, so it goes back as a value and gateway raises it again.
    answer = struct('message', problem.message, 'identifier', problem.identifier, 'stack', problem.stack);
end
