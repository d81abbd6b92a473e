# Looks for nvcc and the GPUNetIO headers. Sets cuda_version to 0, and gpunetio to '', without them.
find_cuda = find_program('find-cuda')

nvcc = get_option('nvcc')
if nvcc == 'auto'
  nvcc = run_command(find_cuda, 'nvcc', check: true).stdout().strip()
endif

cuda_version = 0
if nvcc not in ['', 'none']
  release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
  if release.version_compare('>= 12.2')
    cuda_version = release.split('.')[0].to_int() * 1000 + release.split('.')[1].to_int() * 10
  endif
endif

gpunetio = ''
gpunetio_origin = ''
if cuda_version > 0
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  architectures = get_option('gpu_architectures')
  nvcc_arguments = ['-std=c++17', '--threads', '0']
  nvcc_arguments += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[0])
  foreach architecture : architectures
    if 'sm_' + architecture in known
      nvcc_arguments += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
    endif
  endforeach
  if get_option('werror')
    nvcc_arguments += ['-Werror', 'all-warnings']
  endif

  wanted = get_option('gpunetio')
  if wanted != 'none'
    found = run_command(find_cuda, 'gpunetio', wanted == 'auto' ? [] : wanted, check: true).stdout()
    if found != ''
      gpunetio = found.split('\n')[0]
      gpunetio_origin = found.split('\n')[1]
    elif wanted != 'auto'
      error('there are no GPUNetIO device headers in', wanted)
    endif
  endif
endif
