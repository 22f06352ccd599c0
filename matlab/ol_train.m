function [model, result] = ol_train(Y, X, options, model)
%OL_TRAIN Predict each row and then learn from it.
%   [model, result] = ol_train(Y, X, OPTIONS)
%   [model, result] = ol_train(Y, X, OPTIONS, MODEL) goes on from MODEL. OPTIONS may then be [].
%
%   Y holds a label for each row of X: numbers, or a cell array of text. X is dense or sparse. NaN in X is a missing
%   cell, and a row whose label is NaN is not learned. OPTIONS comes from init_options.
%
%   MODEL is a plain struct:
%       w           the weights of a linear model, as a row; in a multiclass task W, with a row for each class
%       intercept   its constant terms
%       classes     the labels, in order; in a binary task the second is positive
%       bytes       all of its state, as in the file that ol_save writes
%
%   RESULT has:
%       err_count     the mistakes; in regression mse, the mean squared error
%       run_time      the seconds taken
%       predictions   what was predicted before each label, in the order of OPTIONS.id_list
%   and four curves, with a point after every OPTIONS.t_tick rows:
%       rows          the rows so far
%       mistakes      the mistake rate, or the mean squared error
%       nb_SV         the updates, or a kernel learner's support vectors
%       ticks         the seconds
%
%   Example:
%       [Y, X] = ol_read('phishing');
%       options = init_options('AROW', numel(Y), 'bc');
%       options.r = 0.5;
%       [model, result] = ol_train(Y, X, options);
%
%   See also INIT_OPTIONS, OL_PREDICT, OL_SAVE.

    narginchk(3, 4);
    known = [];
    if nargin == 4
        bytes = checked_bytes(model);
        known = model.classes;
        if isempty(options)
            options = struct();
        end
    end
    if ~(isstruct(options) && isscalar(options) && (nargin == 4 || all(isfield(options, {'method', 'task_type'}))))
        error('onlearn:usage', 'options must be a struct from init_options');
    elseif nargin == 4
        options.task_type = model.task_type;
    end
    [request, Y] = labelled_rows(Y, X, options, known);
    request = with_settings(request, options);
    request.t_tick = default_tick(numel(Y));
    if isfield(options, 't_tick')
        request.t_tick = check_count(options.t_tick, 'options.t_tick');
    end
    if nargin == 4
        request.bytes = bytes;
    end

    reply = gateway('train', request);
    if isfield(reply, 'ignored') && ~isempty(reply.ignored)
        warning('onlearn:ignoredOption', '%s has no parameter %s, so that is ignored', reply.algorithm, ...
                strjoin(reply.ignored, ' or '));
    end
    model = model_from(reply);
    result = result_from(reply, Y, request.t_tick);
    changes = nnz(diff(request.Y(~isnan(request.Y))));
    if ~isempty(model.classes) && nargin < 4 && changes > 0 && changes < numel(model.classes) && numel(Y) > 20 * (changes + 1)
        warning('onlearn:sorted', ['the rows are sorted by class, which flatters the error and leaves a poor model; ' ...
                                   'set options.id_list = randperm(n)']);
    end
end

function request = with_settings(request, options)
    settings = rmfield(options, intersect(fieldnames(options), {'method', 'task_type', 'id_list', 't_tick', 'classes', 'weights'}));
    request.options = text_pairs(reshape([fieldnames(settings), struct2cell(settings)]', 1, []));
    if ~isfield(options, 'method')
        if ~isempty(request.options)
            error('onlearn:usage', 'a model that goes on learning keeps its settings, so it cannot take %s', request.options{1});
        end
    elseif isa(options.method, 'function_handle')
        error('onlearn:usage', 'ol_train runs the built-in learners; give your own update to demo or run_experiment');
    else
        request.algorithm = as_text(options.method, 'options.method');
    end
end

function result = result_from(reply, Y, tick)
    predictions = labels_at(reply.classes, reply.predictions);
    is_labelled = true(size(Y));
    if iscell(Y)
        losses = ~strcmp(predictions, Y);
    else
        is_labelled = ~isnan(Y);
        losses = predictions ~= Y;
        if isempty(reply.classes)
            losses = (predictions - Y) .^ 2;
        end
        losses(~is_labelled) = 0;
    end
    errors = (cumsum(losses) ./ cumsum(is_labelled))';
    if isempty(reply.classes)
        result.mse = errors(end);
    else
        result.err_count = sum(losses);
    end
    result.run_time = reply.seconds(end);
    result.rows = tick:tick:numel(Y);
    result.mistakes = errors(result.rows);
    % A learner that is not online takes all the rows at once, and so has one size and one time.
    points = min(1:numel(result.rows), numel(reply.sizes));
    result.nb_SV = reply.sizes(points);
    result.ticks = reply.seconds(points);
    result.predictions = predictions;
end
