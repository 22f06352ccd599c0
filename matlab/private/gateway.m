function reply = gateway(command, request, hooks)
%GATEWAY Run a command of the library, and raise its errors and warnings.
%   Text in REQUEST and REPLY is a char row or a cell array of them. HOOKS holds the functions that the library calls.

    if ~exist(fullfile(fileparts(mfilename('fullpath')), ['onlearn_mex.' mexext]), 'file')
        error('onlearn:build', 'the toolbox is not built yet; run ol_build');
    end
    if nargin < 3
        hooks = struct();
    end
    hooks.poll = @poll;
    for name = fieldnames(request)'
        request.(name{1}) = encoded(request.(name{1}));
    end
    reply = onlearn_mex(command, request, hooks);
    if isfield(reply, 'failure')
        rethrow(reply.failure);
    end
    for name = fieldnames(reply)'
        if isa(reply.(name{1}), 'uint8') && ~strcmp(name{1}, 'bytes')
            reply.(name{1}) = decoded(reply.(name{1}));
        end
    end
    if reply.status ~= 0
        kinds = {'usage', 'data', 'limit', 'model', 'io', 'internal'};
        error(['onlearn:' kinds{reply.status}], '%s', reply.message);
    end
    for message = reply.warnings
        warning('onlearn:warning', '%s', message{1});
    end
end

function value = encoded(value)
    if iscell(value)
        parts = cellfun(@(item) [encoded(item), 0], value(:)', 'UniformOutput', false);
        value = uint8([parts{:}]);
    elseif ischar(value) && isempty(value)
        value = uint8([]);
    elseif ischar(value)
        if any(value == 0)
            error('onlearn:usage', 'text may not hold a NUL character');
        end
        value = unicode2native(value, 'UTF-8');
    end
end

function value = decoded(bytes)
% A list has a NUL after each item.
    if ~isempty(bytes) && bytes(end) ~= 0
        value = native2unicode(bytes, 'UTF-8');
        return
    end
    ends = [0, find(bytes == 0)];
    value = repmat({''}, 1, numel(ends) - 1);
    for k = find(diff(ends) > 1)
        value{k} = decoded(bytes(ends(k) + 1:ends(k + 1) - 1));
    end
end

function [state, answer] = poll(state, ~)
% Running any statement lets a pending Ctrl-C take effect.
    answer = [0, 0];
end
