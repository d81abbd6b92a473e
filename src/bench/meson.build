sources += files(
  'overlap.c',
  'rdma_choices.c',
  'rdma_describe.c',
  'rdma_pair.c',
  'rdma_plan.c',
  'rdma_route.c',
  'rdma_test.c',
  'sampler.c',
  'site_embedded.c',
)
