function file = find_data(name, format)
%FIND_DATA The file that a data set's name stands for: a path, or a name in a data folder, with or without its extension.

    toolbox = fileparts(fileparts(mfilename('fullpath')));
    folders = {'', 'data', fullfile(toolbox, 'data'), fullfile(fileparts(toolbox), 'data')};
    if isempty(format)
        extensions = {'.mat', '', '.libsvm', '.arff', '.csv', '.tsv'};
    else
        extensions = {['.' lower(format)], ''};
    end
    if strncmp(name, '~/', 2)
        name = fullfile(getenv('HOME'), name(3:end));
    end
    for folder = folders
        for extension = extensions
            file = fullfile(folder{1}, [name extension{1}]);
            if isfile(file)
                return
            end
        end
    end
    if ~isempty(format)
        name = sprintf('%s of the format %s', name, format);
    end
    error('onlearn:io', 'found no data set %s, here or in %s', name, strjoin(folders(2:end), ', '));
end
