function text = as_text(value, name)
%AS_TEXT A word, a number or a logical as the text that the library reads. A number keeps every digit.

    if isa(value, 'string') && isscalar(value)
        text = char(value);
    elseif ischar(value) && (isrow(value) || isempty(value))
        text = value;
    elseif (isnumeric(value) || islogical(value)) && isscalar(value) && isreal(value)
        value = full(double(value));
        text = sprintf('%.15g', value);
        if str2double(text) ~= value
            text = sprintf('%.17g', value);
        end
    else
        error('onlearn:usage', '%s must be text, or one real number', name);
    end
end
