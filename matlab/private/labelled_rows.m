function [request, Y] = labelled_rows(Y, X, options, known)
%LABELLED_ROWS The request for the rows OPTIONS.id_list of X, and their labels as a column.
%   KNOWN holds the classes of a model that goes on learning, and is empty for a new one.

    X = checked_numbers(X, 'X');
    Y = checked_labels(Y, 'Y');
    n = size(X, 1);
    if numel(Y) ~= n
        error('onlearn:data', 'there are %d labels for the %d rows of X', numel(Y), n);
    elseif isempty(X)
        error('onlearn:data', 'X has no rows, or no columns');
    end
    order = 1:n;
    if isfield(options, 'id_list')
        order = options.id_list(:);
        if ~isnumeric(order) || ~isreal(order) || isempty(order) || ~all(order >= 1 & order <= n & order == fix(order))
            error('onlearn:usage', 'options.id_list must list row numbers from 1 to %d', n);
        end
    end

    request.task = as_text(options.task_type, 'the task');
    if ~strcmpi(request.task, 'regression')
        if isempty(known) && isfield(options, 'classes')
            known = checked_labels(options.classes, 'options.classes');
        end
        request.classes = class_names(Y, known, any(strcmpi(request.task, {'bc', 'binary'})));
    elseif iscell(Y)
        error('onlearn:data', 'in regression Y must hold numbers');
    end
    if isfield(options, 'weights')
        weights = full(checked_numbers(options.weights, 'options.weights'));
        if numel(weights) ~= n || ~all(weights(:) >= 0)
            error('onlearn:data', 'options.weights must hold a number from 0 for each of the %d rows', n);
        end
        request.weights = weights(order);
    end
    Y = Y(order);
    request.Y = Y;
    if iscell(Y)
        [request.names, ~, positions] = unique(Y);
        request.Y = positions - 1;
    end
    request.Xt = X';
    if ~isequal(order(:)', 1:n)
        request.Xt = request.Xt(:, order);
    end
end

function labels = checked_labels(labels, name)
% Text that spells numbers is those numbers, as in a file.
    if isa(labels, 'string') || isa(labels, 'categorical')
        labels = cellstr(labels);
    end
    if ~isvector(labels) && ~isempty(labels)
        error('onlearn:data', '%s must be a vector; the labels come first, as in ol_train(Y, X, options)', name);
    end
    labels = labels(:);
    if ~iscellstr(labels)
        labels = full(checked_numbers(labels, name));
    elseif any(cellfun('isempty', labels))
        error('onlearn:data', '%s{%d} is empty; leave that row out', name, find(cellfun('isempty', labels), 1));
    elseif ~any(cellfun('isempty', regexp(unique(labels), '^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$', 'once')))
        labels = str2double(labels);
    end
end

function names = class_names(Y, known, is_binary)
% The known classes in their order, and then the others, sorted.
    if ~isempty(known) && iscell(known) ~= iscell(Y)
        error('onlearn:data', 'the labels and the classes must both be numbers, or both be text');
    end
    if ~iscell(Y)
        Y = Y(~isnan(Y));
    end
    classes = unique(Y);
    if ~isempty(known)
        others = classes(~ismember(classes, known));
        classes = [known(:); others(:)];
    end
    if numel(classes) < 2
        error('onlearn:data', 'Y holds fewer than two classes; list them all in options.classes');
    elseif is_binary && numel(classes) > 2
        error('onlearn:data', 'there are %d classes, and the task is binary; use ''mc''', numel(classes));
    end
    if ~iscell(classes)
        classes = num2cell(classes);
    end
    names = cellfun(@(label) as_text(label, 'a label'), classes, 'UniformOutput', false);
end
