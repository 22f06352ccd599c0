function raises(kind, words, call)
% CALL must raise the error onlearn:KIND, with WORDS in its message.
    try
        call();
    catch problem
        assert(strcmp(problem.identifier, ['onlearn:' kind]) && ~isempty(strfind(problem.message, words)), ...
               '%s raised %s: %s', func2str(call), problem.identifier, problem.message);
        return
    end
    error('%s raised nothing', func2str(call));
end
