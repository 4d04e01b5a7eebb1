#include <Python.h>

#include <stdexcept>
#include <string>

static PyObject *answer(PyObject *, PyObject *) {
    try {
        throw std::runtime_error("42");
    } catch (const std::exception &error) {
        return PyLong_FromLong(std::stoi(error.what()));
    }
}

static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "in_cxx", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_in_cxx() {
    return PyModule_Create(&definition);
}
