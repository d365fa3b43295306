#include "graph.h"

#include <search.h>

/* The most elements in a constant that may be a shape, a list of axes or the like. */
enum { SMALL = 64 };

static int compare_names(const void *a, const void *b) {
  return strcmp(((const value *)a)->name, ((const value *)b)->name);
}

value *graph_find(const graph *g, const char *name) {
  value *const *place = (value *const *)tfind(&(value){name}, &g->by_name, compare_names);
  return place ? *place : NULL;
}

void constant_load(const graph *g, const value *v, tenon_device *device, tensor *out_tensor) {
  const OrtValue *contents = NULL;
  ORT(ValueInfo_GetInitializerValue(v->initializer, &contents));
  if (!contents) {
    reject("the initializer '%s' has no value", v->name);
  }
  tensor wrap = wrap_value(g->on->cpu, contents);
  tenon_status status = tenon_tensor_create(device, v->dtype, tenon_tensor_rank(wrap),
                                            tenon_tensor_shape(wrap), out_tensor);
  status = status ? status : tenon_tensor_copy(*out_tensor, wrap);
  tenon_tensor_release(wrap);
  must(status);
}

/* Gives whether the value is known to be small. */
static bool read_type(value *v, const OrtValueInfo *info) {
  const OrtTypeInfo *type = NULL;
  const OrtTensorTypeAndShapeInfo *layout = NULL;
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  /* It is an error to ask for a type that ONNX Runtime could not infer. */
  ort->ReleaseStatus(ort->GetValueInfoTypeInfo(info, &type));
  if (type) {
    ORT(GetOnnxTypeFromTypeInfo(type, &kind));
  }
  if (kind != ONNX_TYPE_TENSOR) {
    return false;
  }
  ONNXTensorElementDataType element;
  size_t rank;
  ORT(CastTypeInfoToTensorInfo(type, &layout));
  ORT(GetTensorElementType(layout, &element));
  ORT(GetDimensionsCount(layout, &rank));
  v->dtype = rank <= TENON_MAX_RANK ? dtype_from_onnx(element) : 0;
  if (!v->dtype || !ort->TensorTypeAndShape_HasShape(layout)) {
    return false;
  }
  v->rank = (int32_t)rank;
  int64_t shape[TENON_MAX_RANK];
  ORT(GetDimensions(layout, shape, rank));
  double count = 1;
  for (size_t axis = 0; axis < rank; axis++) {
    count *= (double)shape[axis];
  }
  return count <= SMALL;
}

static value *read_value(graph *g, const OrtValueInfo *info) {
  const char *name = "";
  if (info) {
    ORT(GetValueInfoName(info, &name));
  }
  value *v = graph_find(g, name);
  if (v || !*name) {
    return v;
  }
  v = TAKE(&g->memory, 1, value);
  *v = (value){arena_print(&g->memory, "%s", name), g->values, g->value_count++, .rank = -1};
  g->values = v;
  allocated(tsearch(v, &g->by_name, compare_names));
  const bool is_small = read_type(v, info);
  bool is_constant = false;
  ORT(ValueInfo_IsConstantInitializer(info, &is_constant));
  v->initializer = is_constant ? info : NULL;
  if (is_constant && is_small) {
    constant_load(g, v, g->on->cpu, &v->constant.host);
  }
  return v;
}

static value **read_values(graph *g, const OrtValueInfo **infos, size_t count) {
  value **values = TAKE(&g->memory, count, value *);
  for (size_t i = 0; i < count; i++) {
    values[i] = read_value(g, infos[i]);
  }
  return values;
}

value **graph_inputs_of(graph *g, const OrtNode *source, size_t *out_count) {
  size_t own;
  size_t implicit;
  ORT(Node_GetNumInputs(source, &own));
  ORT(Node_GetNumImplicitInputs(source, &implicit));
  const OrtValueInfo **infos = TAKE(&g->memory, own + implicit, const OrtValueInfo *);
  ORT(Node_GetInputs(source, infos, own));
  ORT(Node_GetImplicitInputs(source, infos + own, implicit));
  *out_count = own + implicit;
  return read_values(g, infos, *out_count);
}

value **graph_outputs_of(graph *g, const OrtNode *source, size_t *out_count) {
  ORT(Node_GetNumOutputs(source, out_count));
  const OrtValueInfo **infos = TAKE(&g->memory, *out_count, const OrtValueInfo *);
  ORT(Node_GetOutputs(source, infos, *out_count));
  return read_values(g, infos, *out_count);
}

/* With a NUL after them. */
static void *read_bytes(graph *g, const OrtOpAttr *source, OrtOpAttrType type, size_t *out_size) {
  int64_t probe; /* A list that does not fit gives an error, and its size. */
  *out_size = 0;
  ort->ReleaseStatus(ort->ReadOpAttr(source, type, &probe, sizeof probe, out_size));
  char *bytes = TAKE(&g->memory, *out_size + 1, char);
  if (*out_size) {
    ORT(ReadOpAttr(source, type, bytes, *out_size, out_size));
  }
  return bytes;
}

static void read_element(const OrtOpAttr *source, tenon_scalar *out_scalar) {
  OrtValue *contents = NULL;
  ORT(OpAttr_GetTensorAttributeAsOrtValue(source, &contents));
  ONNXTensorElementDataType type;
  const int64_t *shape;
  size_t rank;
  size_t size = 0;
  const void *data;
  OrtStatus *status =
      ort->GetTensorElementTypeAndShapeDataReference(contents, &type, &shape, &rank);
  const tenon_dtype dtype = status ? 0 : dtype_from_onnx(type);
  if (dtype && !(status = ort->GetTensorSizeInBytes(contents, &size)) &&
      size == tenon_dtype_size(dtype) && !(status = ort->GetTensorData(contents, &data))) {
    out_scalar->dtype = dtype;
    memcpy(out_scalar->as.bytes, data, size);
  }
  ort->ReleaseValue(contents);
  must_ort(status);
}

static void read_attribute(graph *g, node *n, const OrtOpAttr *source) {
  const char *name;
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  size_t size;
  ORT(OpAttr_GetName(source, &name));
  /* Some kinds, which no translation reads, have no name in the C interface. */
  ort->ReleaseStatus(ort->OpAttr_GetType(source, &type));
  attribute *a = attribute_add(g, n, arena_print(&g->memory, "%s", name));
  if (type == ORT_OP_ATTR_INT || type == ORT_OP_ATTR_INTS) {
    a->ints.items = read_bytes(g, source, type, &size);
    a->ints.count = (int64_t)(size / sizeof(int64_t));
  } else if (type == ORT_OP_ATTR_FLOAT) {
    a->scalar = tenon_scalar_float(*(float *)read_bytes(g, source, type, &size));
  } else if (type == ORT_OP_ATTR_STRING) {
    a->text = read_bytes(g, source, type, &size);
  } else if (type == ORT_OP_ATTR_TENSOR && strcmp(n->type, "ConstantOfShape") == 0) {
    read_element(source, &a->scalar);
  }
}

static void read_node(graph *g, node *n, const OrtNode *source) {
  const char *domain;
  const char *type;
  const char *name;
  ORT(Node_GetDomain(source, &domain));
  ORT(Node_GetOperatorType(source, &type));
  ORT(Node_GetName(source, &name));
  ORT(Node_GetSinceVersion(source, &n->version));
  n->source = source;
  n->type = arena_print(&g->memory, "%s%s%s", domain, *domain ? "." : "", type);
  n->inputs = graph_inputs_of(g, source, &n->input_count);
  n->outputs = graph_outputs_of(g, source, &n->output_count);
  n->name = *name || !output_of(n, 0) ? arena_print(&g->memory, "%s", name) : n->outputs[0]->name;
  for (size_t i = 0; i < n->input_count; i++) {
    if (n->inputs[i]) {
      n->inputs[i]->uses++;
    }
  }
  for (size_t i = 0; i < n->output_count; i++) {
    if (n->outputs[i]) {
      n->outputs[i]->producer = n;
    }
  }
  size_t count;
  ORT(Node_GetNumAttributes(source, &count));
  const OrtOpAttr **attributes = TAKE(&g->memory, count, const OrtOpAttr *);
  ORT(Node_GetAttributes(source, attributes, count));
  for (size_t i = 0; i < count; i++) {
    read_attribute(g, n, attributes[i]);
  }
}

void graph_read(graph *g, const target *on, const OrtGraph *source) {
  *g = (graph){.on = on};
  ORT(Graph_GetNumNodes(source, &g->node_count));
  const OrtNode **sources = TAKE(&g->memory, g->node_count, const OrtNode *);
  ORT(Graph_GetNodes(source, sources, g->node_count));
  g->nodes = TAKE(&g->memory, g->node_count, node);
  for (size_t i = 0; i < g->node_count; i++) {
    read_node(g, &g->nodes[i], sources[i]);
  }
}

void graph_free(graph *g) {
  for (value *v = g->values; v; v = v->next) {
    tenon_tensor_release(v->constant.host);
    tenon_tensor_release(v->constant.device);
    tdelete(v, &g->by_name, compare_names);
  }
  arena_free(&g->memory);
  *g = (graph){0};
}

attribute *attribute_add(graph *g, node *n, const char *name) {
  attribute *a = TAKE(&g->memory, 1, attribute);
  *a = (attribute){name, n->attributes};
  n->attributes = a;
  return a;
}

const attribute *attribute_find(const node *n, const char *name) {
  const attribute *a = n->attributes;
  while (a && strcmp(a->name, name) != 0) {
    a = a->next;
  }
  return a;
}

tenon_ints attribute_ints(const node *n, const char *name) {
  const attribute *a = attribute_find(n, name);
  return a ? a->ints : (tenon_ints){0};
}

int64_t attribute_int(const node *n, const char *name, int64_t otherwise) {
  const tenon_ints ints = attribute_ints(n, name);
  return ints.count ? ints.items[0] : otherwise;
}

double attribute_real(const node *n, const char *name, double otherwise) {
  const attribute *a = attribute_find(n, name);
  return a ? a->scalar.as.float64 : otherwise;
}

bool attribute_is(const node *n, const char *name, const char *text) {
  const attribute *a = attribute_find(n, name);
  return a && a->text && strcmp(a->text, text) == 0;
}
