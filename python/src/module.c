#include "binding.h"

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "tenon._core",
    .m_doc = "The native half of the tenon package.",
    .m_size = -1,
    .m_methods = runtime_functions,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
  if (errors_init() < 0 || dlpack_init() < 0) {
    return NULL;
  }
  binding.chosen_device = PyContextVar_New("tenon.backend", NULL);
  PyObject *module = binding.chosen_device ? PyModule_Create(&definition) : NULL;
  if (!module) {
    return NULL;
  }
  if (PyModule_AddType(module, &tensor_type) < 0 || PyModule_AddType(module, &rows_type) < 0 ||
      PyModule_AddType(module, &op_type) < 0 ||
      PyObject_SetAttrString(module, "chosen_device", binding.chosen_device) < 0 ||
      PyModule_AddStringConstant(module, "version", tenon_version()) < 0 ||
      PyModule_AddIntMacro(module, TENON_PARAM_OPTIONAL) < 0) {
    Py_DECREF(module);
    return NULL;
  }
  /* If Python has no room for the hook, the process's end frees the runtime instead. */
  Py_AtExit(runtime_shut_down);
  return module;
}
