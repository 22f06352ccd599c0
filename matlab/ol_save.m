function ol_save(model, file)
%OL_SAVE Write a model as the file that the command line, Rust, Python and C read.
%   ol_save(MODEL, FILE)
%
%   If writing fails, an earlier file of that name stays whole.
%
%   See also OL_LOAD.

    narginchk(2, 2);
    gateway('save', struct('bytes', checked_bytes(model), 'file', as_text(file, 'the file''s name')));
end
