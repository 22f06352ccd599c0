function labels = labels_at(classes, positions)
%LABELS_AT A column of labels, from their positions among CLASSES, counted from 0. NaN is a missing label.
%   In regression there are no classes, and the numbers are the labels.

    labels = positions(:);
    if isempty(classes)
        return
    elseif iscell(classes)
        classes = [classes(:); {''}];
    else
        classes = [classes(:); NaN];
    end
    labels(isnan(labels)) = numel(classes) - 1;
    labels = classes(labels + 1);
end
