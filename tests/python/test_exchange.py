"""Memory that passes between Tenon and other libraries."""

import ctypes
import gc
import io
import threading
import time
import weakref

import ml_dtypes
import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal
from tenon import ops

DTYPES = [
    *map(np.dtype, "? u1 u2 u4 u8 i1 i2 i4 i8 q f2 f4 f8 c8 c16".split()),
    np.dtype(ml_dtypes.bfloat16),
]
BASE = np.arange(24, dtype=np.float32).reshape(4, 6)

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0",
    reason="NumPy is the other side of these tests, and has DLPack 1.x only from 2.1",
)


class Current:
    """Shows only DLPack, so that the array does not take the buffer protocol's shorter way."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Old(Current):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Versioned(ctypes.Structure):
    _fields_ = [
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    ]


def capsule_function(name, result):
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


def opened(producer, **options):
    """A capsule and the struct inside it."""
    capsule = producer.__dlpack__(max_version=(1, 0), **options)
    get = capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)
    return capsule, Versioned.from_address(get(capsule, b"dltensor_versioned"))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_passes_both_ways_with_no_copy(dtype):
    array = BASE.astype(dtype)
    tensor = tenon.from_dlpack(array)
    assert tensor.dtype == dtype
    for back in (tensor.numpy(), np.asarray(tensor), tenon.from_dlpack(Current(tensor)).numpy()):
        assert back.dtype == dtype
        assert np.shares_memory(back, array)
        assert back.tobytes() == array.tobytes()


@pytest.mark.parametrize("producer", [Current, Old, lambda array: array.__dlpack__()])
def test_both_protocols_import_with_no_copy(producer):
    assert np.shares_memory(tenon.from_dlpack(producer(BASE)).numpy(), BASE)


@pytest.mark.parametrize("consumer", [Current, Old])
def test_both_protocols_export_with_no_copy(consumer):
    tensor = ops.flatten(BASE)
    array = np.from_dlpack(consumer(tensor))
    assert np.shares_memory(array, tensor.numpy())
    assert_array_equal(array, BASE.ravel())


@pytest.mark.parametrize(
    "view",
    [BASE.T, BASE[::-1, ::-2], BASE[1:, 2:3], BASE[:0], np.broadcast_to(BASE[0], (3, 6))],
)
@pytest.mark.parametrize("producer", [np.asarray, Current])
def test_strided_and_read_only_inputs_work(view, producer):
    assert_array_equal(ops.flatten(producer(view)), view.ravel())
    assert_array_equal(tenon.from_dlpack(producer(view)).numpy(), view)
    assert_array_equal(np.from_dlpack(tenon.from_dlpack(view)), view)


def test_swapped_and_unaligned_inputs_work():
    unaligned = np.zeros(97, np.uint8)[1:].view(np.float32).reshape(4, 6)
    unaligned[...] = BASE
    for array in (BASE.astype(">f4"), unaligned):
        assert_array_equal(ops.flatten(array), BASE.ravel())
        with pytest.raises(BufferError, match="copy is False"):
            tenon.from_dlpack(array, copy=False)
    assert_array_equal(ops.flatten(Current(unaligned)), BASE.ravel())


def test_bfloat16_works_strided_as_a_scalar_and_as_numpy_loads_it():
    array = BASE.astype(ml_dtypes.bfloat16)
    file = io.BytesIO()
    np.save(file, array)
    file.seek(0)
    assert_array_equal(ops.flatten(array.T).numpy(), array.T.ravel())
    assert_array_equal(ops.flatten(np.load(file)).numpy(), array.ravel())
    assert ops.flatten(array[1, 1]).numpy().tolist() == [7]


def test_without_ml_dtypes_only_the_numpy_view_of_bfloat16_is_missing(run_python):
    done = run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        tensor = tenon.ops.full([2], 1, "bfloat16")
        print(tensor.dtype, tenon.ops.cummax(tensor)[1].numpy())
        try:
            tensor.numpy()
        except tenon.Error as error:
            print(error)
    """)
    assert "bfloat16 [0 1]" in done.stdout
    assert "pip install ml_dtypes" in done.stdout


@pytest.mark.parametrize("producer", [np.asarray, Current])
def test_read_only_memory_is_exported_as_read_only(producer):
    array = BASE.copy()
    array.flags.writeable = False
    tensor = tenon.from_dlpack(producer(array))
    assert not tensor.numpy().flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    assert not np.shares_memory(tenon.from_dlpack(Old(tensor)).numpy(), array)
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__(copy=False)


@pytest.mark.parametrize("producer", [np.asarray, Current, Old])
def test_a_tensor_keeps_its_producer_alive_and_no_longer(producer):
    array = BASE.copy()
    watch = weakref.ref(array)
    tensor = tenon.from_dlpack(producer(array))
    consumer = np.from_dlpack(tensor)
    tensor.__dlpack__()
    del array, tensor
    gc.collect()
    assert watch() is not None
    assert_array_equal(consumer, BASE)
    del consumer
    assert watch() is None


def test_a_call_holds_no_input_afterwards_even_when_it_fails():
    array = BASE.copy()
    watch = weakref.ref(array)
    ops.stack([array, Current(array)])
    with pytest.raises(tenon.Error):
        ops.stack([array, Current(array), "x"])
    del array
    gc.collect()
    assert watch() is None


def test_a_consumer_may_delete_on_another_thread_without_the_gil():
    array = BASE.copy()
    watch = weakref.ref(array)
    capsule, managed = opened(tenon.from_dlpack(array))
    capsule_function("PyCapsule_SetName", ctypes.c_int)(capsule, b"used_dltensor_versioned")
    del array
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(managed.deleter)
    thread = threading.Thread(target=deleter, args=[ctypes.addressof(managed)])
    thread.start()
    thread.join()
    deadline = time.monotonic() + 30
    while watch() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    assert watch() is None


def test_a_consumer_may_delete_after_python_has_ended(run_python):
    run_python("""
        import ctypes
        capsule = tenon.from_dlpack(np.zeros(9)).__dlpack__(max_version=(1, 0))
        api, libc = ctypes.pythonapi, ctypes.CDLL(None)
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        managed = api.PyCapsule_GetPointer(ctypes.py_object(capsule), b"dltensor_versioned")
        api.PyCapsule_SetName(ctypes.py_object(capsule), None)
        deleter = ctypes.c_void_p.from_address(managed + 16)
        assert libc["__cxa_atexit"](deleter, ctypes.c_void_p(managed), None) == 0
    """)


def test_null_strides_and_a_byte_offset_are_honoured():
    capsule, managed = opened(BASE)
    managed.data -= 64
    managed.byte_offset = 64
    managed.strides = None
    managed.minor = 99
    assert_array_equal(tenon.from_dlpack(capsule), BASE)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("major", 2, "DLPack 2"),
        ("device_type", 2, "device type 2"),
        ("lanes", 4, "4 lanes"),
        ("ndim", -1, "rank"),
        ("ndim", 1000, "rank"),
        ("data", None, "x: "),
        ("shape", None, "x: "),
    ],
)
def test_an_unreadable_capsule_is_refused_and_still_deleted(field, value, message):
    array = BASE.copy()
    watch = weakref.ref(array)
    capsule, managed = opened(array)
    setattr(managed, field, value)
    with pytest.raises(tenon.Error, match=message):
        tenon.from_dlpack(capsule)
    del array, capsule
    gc.collect()
    assert watch() is None


def test_a_capsule_is_used_once():
    capsule = BASE.__dlpack__()
    tenon.from_dlpack(capsule)
    with pytest.raises(BufferError, match="used already"):
        tenon.from_dlpack(capsule)


def test_a_copy_cannot_serve_as_out():
    with pytest.raises(BufferError, match="gave a copy"):
        ops.full([4, 6], 0, out=opened(BASE, copy=True)[0])


def test_an_export_sets_the_flags_and_has_no_address_when_empty():
    tensor = ops.flatten(BASE)
    for copy, flags in ((None, 0), (True, 2)):
        capsule, managed = opened(tensor, copy=copy)
        assert (managed.major, managed.flags) == (1, flags)
        assert (managed.data == tensor.numpy().ctypes.data) == (not copy)
    capsule, managed = opened(tenon.from_dlpack(BASE[:0]))
    assert managed.data is None
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    with pytest.raises(ValueError, match="stream"):
        tensor.__dlpack__(stream=1)


def test_a_device_tensor_leaves_only_as_a_copy_to_the_host():
    tensor = tenon.from_dlpack(BASE, device="xpu_stub:1")
    assert tensor.__dlpack_device__() == (12, 1)
    with pytest.raises(BufferError, match=r"\.to\('cpu'\)"):
        np.from_dlpack(tensor)
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="copy is False"):
        np.asarray(tensor, copy=False)
    assert_array_equal(np.from_dlpack(tensor, device="cpu"), BASE)
    assert_array_equal(ops.flatten(Current(tensor)), BASE.ravel())


def test_array_honours_dtype_and_copy():
    tensor = tenon.from_dlpack(BASE.astype(ml_dtypes.bfloat16))
    assert_array_equal(np.asarray(tensor, np.float32), BASE)
    assert not np.shares_memory(np.array(tensor), tensor.numpy())
    assert not np.shares_memory(tenon.from_dlpack(BASE, copy=True).numpy(), BASE)
