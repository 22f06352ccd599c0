function comparison = demo(task, algorithm, dataset, varargin)
%DEMO Tune one learner on a data set, run it over 20 permutations, print the table and draw the three figures.
%   demo(TASK, ALGORITHM, DATASET)
%   demo(TASK, ALGORITHM, DATASET, FORMAT)
%   comparison = demo(..., NAME, VALUE, ...)
%
%   ALGORITHM is a name, such as 'Perceptron' or 'SCW2', or your own update. The other arguments are those of
%   run_experiment.
%
%   Example:
%       demo('bc', 'Perceptron', 'phishing')
%
%   See also RUN_EXPERIMENT, OL_TRAIN.

    narginchk(3, Inf);
    outcome = experiment(task, {algorithm}, dataset, varargin);
    if nargout > 0
        comparison = outcome;
    end
end
