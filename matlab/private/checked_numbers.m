function values = checked_numbers(values, name)
%CHECKED_NUMBERS A matrix as doubles. The library would refuse the same cells, but in its own order and counting from 0.

    if ~((isnumeric(values) || islogical(values)) && isreal(values) && ismatrix(values))
        error('onlearn:data', '%s must be a matrix of real numbers', name);
    end
    values = double(values);
    [row, column] = find(abs(values) > sqrt(realmax), 1);
    if ~isempty(row)
        error('onlearn:data', '%s(%d, %d) is %g, whose square is not finite', name, row, column, full(values(row, column)));
    end
end
