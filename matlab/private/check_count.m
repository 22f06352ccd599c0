function value = check_count(value, name)
%CHECK_COUNT Refuse all but a whole number from 1.

    if ~(isnumeric(value) && isscalar(value) && isreal(value) && isfinite(value) && value >= 1 && value == fix(value))
        error('onlearn:usage', '%s must be a whole number from 1', name);
    end
    value = full(double(value));
end
