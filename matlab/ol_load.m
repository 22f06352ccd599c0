function model = ol_load(file)
%OL_LOAD Read a model file that any of onlearn's languages wrote.
%   model = ol_load(FILE)
%
%   See also OL_SAVE, OL_PREDICT, OL_TRAIN.

    narginchk(1, 1);
    model = model_from(gateway('load', struct('file', as_text(file, 'the file''s name'))));
end
