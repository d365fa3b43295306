/* The objects that ONNX Runtime sees: a factory for the library, and a provider for each session.
 */
#include "provider.h"

#include <stdatomic.h>

#include "claim.h"
#include "program.h"

typedef struct provider {
  OrtEp ep;
  target on;
  claim claim;        /* of the latest graph, which in the end is the main one */
  OrtStatus *failure; /* of a claim, after which ONNX Runtime goes on with its CPU */
} provider;

typedef struct factory {
  OrtEpFactory ep_factory;
  pthread_mutex_t lock;
  tenon_runtime *runtime; /* its own, made when first needed */
} factory;

static tenon_runtime *_Atomic shared_runtime;
static _Thread_local provider *newest;

void tenon_onnxruntime_share(tenon_runtime *runtime) { shared_runtime = runtime; }

/* Counts what the CPU is about to compute, or gives why it may not. */
static const char *report_fallbacks(provider *p) {
  if (p->failure) {
    return ort->GetErrorMessage(p->failure);
  }
  if (p->claim.group_count) {
    return "ONNX Runtime did not hand over the nodes that the provider claimed; its log says why";
  }
  for (const leftover *left = p->claim.leftovers; left; left = left->next) {
    if (tenon_fallback_report(p->on.device, left->type, left->dtype, left->reason)) {
      return tenon_last_error();
    }
  }
  return NULL;
}

const char *tenon_onnxruntime_check(void) {
  provider *p = newest;
  newest = NULL;
  return p ? report_fallbacks(p) : "this thread has made no session on the provider";
}

static OrtStatus *on_run_start(OrtEp *ep, const OrtRunOptions *options) {
  (void)options;
  const char *refusal = report_fallbacks((provider *)ep);
  return refusal ? ort->CreateStatus(ORT_FAIL, refusal) : NULL;
}

typedef struct asking {
  provider *provider;
  const OrtGraph *graph;
  OrtEpGraphSupportInfo *support;
} asking;

static void answer(void *argument) {
  const asking *a = argument;
  claim_graph(&a->provider->claim, &a->provider->on, a->graph, a->support);
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *source,
                                 OrtEpGraphSupportInfo *support) {
  provider *p = (provider *)ep;
  if (!p->failure) {
    graph_free(&p->claim.graph);
    p->failure = attempt(answer, &(asking){p, source, support});
  }
  return p->failure ? ort->CreateStatus(ORT_FAIL, ort->GetErrorMessage(p->failure)) : NULL;
}

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **out_programs, OrtNode **out_contexts) {
  (void)out_contexts;
  provider *p = (provider *)ep;
  OrtStatus *status = NULL;
  for (size_t i = 0; !status && i < count; i++) {
    status = program_create(&p->on, &p->claim.graph, graphs[i], fused[i], &out_programs[i]);
    p->claim.group_count--;
  }
  return status;
}

static void release_programs(OrtEp *ep, OrtNodeComputeInfo **programs, size_t count) {
  (void)ep;
  for (size_t i = 0; i < count; i++) {
    program_destroy(programs[i]);
  }
}

static const char *provider_name(const OrtEp *ep) { return (void)ep, PROVIDER_NAME; }

static void release_provider(OrtEpFactory *self, OrtEp *ep) {
  (void)self;
  provider *p = (provider *)ep;
  if (p) {
    newest = newest == p ? NULL : newest;
    graph_free(&p->claim.graph);
    target_close(&p->on);
    ort->ReleaseStatus(p->failure);
    free(p);
  }
}

static tenon_runtime *runtime_of(factory *f) {
  tenon_runtime *shared = shared_runtime;
  if (shared) {
    return shared;
  }
  pthread_mutex_lock(&f->lock);
  const tenon_status status = f->runtime ? TENON_OK : tenon_runtime_create(NULL, &f->runtime);
  pthread_mutex_unlock(&f->lock);
  must(status);
  return f->runtime;
}

typedef struct opening {
  factory *factory;
  const OrtSessionOptions *options;
  OrtKeyValuePairs *settings;
  provider *provider;
} opening;

static void open_provider(void *argument) {
  opening *o = argument;
  provider *p = o->provider = allocated(malloc(sizeof *p));
  *p = (provider){{.ort_version_supported = ORT_VERSION,
                   .GetName = provider_name,
                   .GetCapability = get_capability,
                   .Compile = compile,
                   .ReleaseNodeComputeInfos = release_programs,
                   .OnRunStart = on_run_start}};
  ORT(GetSessionOptionsConfigEntries(o->options, &o->settings));
  target_open(&p->on, runtime_of(o->factory),
              ort->GetKeyValue(o->settings, "ep.tenonexecutionprovider.device"));
}

static OrtStatus *create_provider(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **out_ep) {
  (void)hardware, (void)metadata, (void)count, (void)logger;
  opening o = {(factory *)self, options};
  OrtStatus *status = attempt(open_provider, &o);
  ort->ReleaseKeyValuePairs(o.settings);
  if (status) {
    release_provider(self, (OrtEp *)o.provider);
    return status;
  }
  newest = o.provider;
  *out_ep = &o.provider->ep;
  return NULL;
}

/* ONNX Runtime cannot see Tenon's devices, so the provider goes by the CPU and takes an option. */
static OrtStatus *list_devices(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                               size_t count, OrtEpDevice **out_devices, size_t room,
                               size_t *out_count) {
  *out_count = 0;
  for (size_t i = 0; room && i < count; i++) {
    if (ort->HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
      OrtStatus *status =
          ort->GetEpApi()->CreateEpDevice(self, hardware[i], NULL, NULL, out_devices);
      *out_count = !status;
      return status;
    }
  }
  return NULL;
}

static const char *factory_name(const OrtEpFactory *self) { return (void)self, PROVIDER_NAME; }
static const char *vendor(const OrtEpFactory *self) { return (void)self, "Tenon"; }
static uint32_t vendor_id(const OrtEpFactory *self) { return (void)self, 0; }
static const char *version(const OrtEpFactory *self) { return (void)self, TENON_VERSION; }
static bool is_stream_aware(const OrtEpFactory *self) { return (void)self, false; }

static OrtStatus *no_transfer(OrtEpFactory *self, OrtDataTransferImpl **out_transfer) {
  (void)self;
  *out_transfer = NULL;
  return NULL;
}

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **out_factories, size_t room, size_t *out_count) {
  (void)name, (void)logger;
  *out_count = 0;
  ort = base->GetApi(ORT_VERSION);
  if (!ort) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                         "Tenon's provider needs ONNX Runtime 1.24 or later");
  }
  factory *f = room ? malloc(sizeof *f) : NULL;
  if (!f) {
    return ort->CreateStatus(ORT_FAIL, "there is no room for Tenon's provider");
  }
  *f = (factory){{.ort_version_supported = ORT_VERSION,
                  .GetName = factory_name,
                  .GetVendor = vendor,
                  .GetVendorId = vendor_id,
                  .GetVersion = version,
                  .GetSupportedDevices = list_devices,
                  .CreateEp = create_provider,
                  .ReleaseEp = release_provider,
                  .CreateDataTransfer = no_transfer,
                  .IsStreamAware = is_stream_aware},
                 PTHREAD_MUTEX_INITIALIZER};
  out_factories[(*out_count)++] = &f->ep_factory;
  return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *self) {
  tenon_runtime_release(((factory *)self)->runtime);
  free(self);
  return NULL;
}
