function comparison = experiment(task, learners, dataset, inputs)
%EXPERIMENT What demo and run_experiment do.
%   LEARNERS run unless INPUTS has the option algorithms. [] stands for the usual ones of the task.

    is_update = @(value) isa(value, 'function_handle') || isstruct(value);
    updates = inputs(cellfun(is_update, inputs));
    [format, pairs] = split_format(inputs(~cellfun(is_update, inputs)));
    given = struct('algorithms', {learners}, 'tune', true, 'in_order', false, 'plot', true);
    [reading, settings] = deal({});
    for k = 1:2:numel(pairs)
        name = as_text(pairs{k}, 'an option''s name');
        switch name
            case {'algorithms', 'runs', 'tune', 'in_order', 'plot', 'report'}
                given.(name) = pairs{k + 1};
            case {'target', 'classes', 'ignore', 'text', 'nominal', 'hash_bits', 'ngrams', 'cross'}
                reading = [reading, pairs(k:k + 1)]; %#ok<AGROW>
            otherwise
                settings = [settings, pairs(k:k + 1)]; %#ok<AGROW>
        end
    end

    request = data_request(as_text(task, 'the task'), dataset, format, reading);
    request.options = text_pairs(settings);
    request.tune = double(is_on(given.tune, 'tune'));
    request.in_order = double(is_on(given.in_order, 'in_order'));
    wants_figures = is_on(given.plot, 'plot');
    if isfield(given, 'runs')
        request.runs = check_count(given.runs, 'runs');
    end
    if isfield(given, 'report')
        request.report = as_text(given.report, 'report');
    end
    learners = given.algorithms;
    request.runs_the_usual = double(isnumeric(learners) && isempty(learners));
    if request.runs_the_usual
        learners = {};
    elseif isa(learners, 'string')
        learners = cellstr(learners);
    elseif ~iscell(learners)
        learners = {learners};
    end
    learners = [learners(:)', updates];
    is_own = cellfun(is_update, learners);
    request.algorithms = cellfun(@(name) as_text(name, 'an algorithm'), learners(~is_own), 'UniformOutput', false);
    [request, hooks] = own_updates(request, learners(is_own));

    reply = gateway('compare', request, hooks);
    fprintf('%s', reply.table);
    comparison = jsondecode(reply.json);
    comparison.results = struct_array(comparison.results);
    if wants_figures
        % Octave cannot draw without a toolkit and fonts, and that should not cost the results.
        try
            draw_figures(comparison);
        catch problem
            warning('onlearn:graphics', 'the figures were not drawn (%s); ''plot'', false leaves them out', problem.message);
        end
    end
end

function request = data_request(task, dataset, format, reading)
    if ~iscell(dataset)
        request = file_request(dataset, format, reading);
        request.task = task;
        [~, stem, extension] = fileparts(request.file);
        request.name = [stem extension];
    elseif numel(dataset) == 2 && isempty(format) && isempty(reading)
        request = labelled_rows(dataset{1}, dataset{2}, struct('task_type', task), []);
        request.name = 'data';
    else
        error('onlearn:usage', 'give data in memory as {Y, X}, without a format or the options for files');
    end
end

function on = is_on(value, name)
    if ~((islogical(value) || isnumeric(value)) && isscalar(value) && (value == 0 || value == 1))
        error('onlearn:usage', '%s must be true or false', name);
    end
    on = full(value == 1);
end

function array = struct_array(items)
% jsondecode gives a cell array where objects differ in their fields. A field that a learner lacks is left empty.
    if isstruct(items)
        items = num2cell(items);
    end
    array = struct([]);
    for k = 1:numel(items)
        for name = fieldnames(items{k})'
            array(k).(name{1}) = items{k}.(name{1});
        end
    end
end
