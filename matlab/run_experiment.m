function comparison = run_experiment(task, dataset, varargin)
%RUN_EXPERIMENT Tune LIBOL's learners, run them over the same 20 permutations, print the table and draw the figures.
%   run_experiment(TASK, DATASET)
%   run_experiment(TASK, DATASET, FORMAT)
%   run_experiment(..., @UPDATE, ...)
%   comparison = run_experiment(..., NAME, VALUE, ...)
%
%   TASK is 'bc', 'mc' or 'regression'. DATASET is a path, the name of a file in a data folder, or {Y, X}. FORMAT, such
%   as 'mat', 'libsvm' or 'arff', is by default found from the file.
%
%   UPDATE is a learner of your own, which joins the others:
%       [model, prediction, loss] = UPDATE(y, x, model)
%
%   Options:
%       'algorithms'   the learners: a cell array of names and updates, or 'linear', 'gradient', 'kernel' or 'all'
%       'runs'         the number of permutations
%       'tune'         false keeps each parameter at its default
%       'in_order'     true takes the rows as they come
%       'plot'         false draws nothing
%       'report'       the name of an HTML file to write
%   Any other name is an option of ol_read, a setting such as 'scale' or 'seed', or a parameter to fix: 'C' for every
%   learner that has it, or 'pa1.C' for one.
%
%   COMPARISON has the fields that `onlearn compare --json` prints.
%
%   Example:
%       run_experiment('mc', 'digits', 'libsvm', 'algorithms', {'M_PA1', 'M_SCW1'}, 'runs', 5)
%
%   See also DEMO, OL_TRAIN, OL_READ.

    narginchk(2, Inf);
    outcome = experiment(task, [], dataset, varargin);
    if nargout > 0
        comparison = outcome;
    end
end
