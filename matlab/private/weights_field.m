function name = weights_field(model)
%WEIGHTS_FIELD LIBOL calls the weights w, or W where there is a row for each class.

    name = 'w';
    if any(strcmpi(model.task_type, {'mc', 'multiclass'}))
        name = 'W';
    end
end
