function request = file_request(dataset, format, reading)
%FILE_REQUEST The request for a data set in a file. READING holds the names and values of options such as target.

    request.file = find_data(as_text(dataset, 'the data set'), format);
    if ~isempty(format)
        reading = [{'format', format}, reading];
    end
    request.reading = text_pairs(reading);
end
