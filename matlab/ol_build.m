function ol_build(prefix)
%OL_BUILD Build the toolbox's MEX file.
%   ol_build builds the C library with cargo, in the source tree that holds this folder, and links the MEX file to it.
%   ol_build(PREFIX) takes the static library of the same release that scripts/install-c put under PREFIX.
%
%   It needs a C++ compiler, and in Octave mkoctfile. The MEX file needs no other file of onlearn's to run.

    toolbox = fileparts(mfilename('fullpath'));
    if nargin > 0
        headers = fullfile(prefix, 'include');
        library = fullfile(prefix, 'lib', 'libonlearn.a');
    else
        [headers, library] = build_library(fileparts(toolbox));
    end
    if ~isfile(library)
        error('onlearn:build', '%s is missing', library);
    end

    % mkoctfile splits its arguments at spaces, so the build runs on copies that need no path.
    inputs = {library, fullfile(headers, 'onlearn.h'), fullfile(toolbox, 'private', 'onlearn_mex.h'), ...
              fullfile(toolbox, 'private', 'onlearn_mex.cpp')};
    [~, stem, extension] = fileparts(library);
    folder = tempname();
    mkdir(folder);
    for file = inputs
        copyfile(file{1}, folder);
    end
    start = cd(folder);
    cleanup = onCleanup(@() leave(folder, start));
    compile([stem extension]);
    clear('onlearn_mex');
    target = fullfile(toolbox, 'private', ['onlearn_mex.' mexext]);
    if isfile(target)
        delete(target);
    end
    copyfile(['onlearn_mex.' mexext], target);
    rehash();
end

function [headers, library] = build_library(root)
    start = cd(root);
    cleanup = onCleanup(@() cd(start));
    if system('cargo build --release --locked --target-dir target -p onlearn-c') ~= 0
        error('onlearn:build', 'cargo did not build the library in %s; it needs Rust, and cargo on the PATH', root);
    end
    headers = fullfile(root, 'crates', 'onlearn-c', 'include');
    library = fullfile(root, 'target', 'release', 'libonlearn_c.a');
    if ispc
        library = fullfile(root, 'target', 'release', 'onlearn_c.lib');
    end
end

function compile(library)
    if ispc
        flags = {'-lntdll', '-luserenv', '-lws2_32', '-lbcrypt', '-ladvapi32'};
    elseif ismac
        flags = {'-liconv'};
    else
        flags = {'-lpthread', '-ldl', '-lm'};
    end
    if ~exist('OCTAVE_VERSION', 'builtin')
        mex('-largeArrayDims', 'onlearn_mex.cpp', library, flags{:});
        return
    elseif ~ispc && ~ismac
        % Keeps only the part of the library that the gateway reaches.
        flags = [flags, {'-Wl,--exclude-libs,ALL', '-Wl,--gc-sections', '-Wl,--strip-debug'}];
    end
    [output, status] = mkoctfile('--mex', 'onlearn_mex.cpp', library, flags{:});
    if status ~= 0
        error('onlearn:build', 'mkoctfile failed: %s', output);
    end
end

function leave(folder, start)
    cd(start);
    delete(fullfile(folder, '*'));
    rmdir(folder);
end
