"""The `cupy` plugin with its kernels compiled by g++, and NumPy for the rest of CuPy."""

import ctypes
from types import SimpleNamespace
from unittest import mock

import numpy as np

from tests.gpu import assembling
from tests.gpu.cpu import HERE, Launch, allocate, as_c, fresh_plugin, upload


def compiling_for(architecture, form):
    """CuPy would ask the device."""
    from cupy.cuda import compiler

    choice = (f"-arch={architecture}", form)
    return mock.patch.object(compiler, "_get_arch_for_options_for_nvrtc", lambda _: choice)


def to_ptx(source, options, architecture):
    from cupy.cuda import compiler

    with compiling_for(f"compute_{architecture}", "ptx"):
        ptx, _ = compiler.compile_using_nvrtc(source, options)
    return ptx.decode().rstrip("\0")


def compile_kernel(cpu, name, source, options=()):
    shim = ("-include", HERE / "cuda_on_cpu.h", cpu.scheduler._name, "-fno-gnu-unique")
    library = cpu.build(f"{source}\nEXPORT({name})", "-xnone", *shim)
    library.signature.restype = ctypes.c_char_p
    architectures = assembling.ARCHITECTURES if assembling.AVAILABLE else ()
    ptx = {architecture: to_ptx(source, options, architecture) for architecture in architectures}

    def launch(blocks, threads, arguments):
        values = [as_c(argument) for argument in arguments]
        # CuPy does not check this: a Python float for a `float` would arrive as garbage.
        assert "".join(value._type_ for value in values) == library.signature().decode()
        cpu.run(Launch(name, blocks, ptx), library.entry, *threads, arguments, values)

    return launch


def load(cpu, edit=lambda source: source):
    class Module:
        def load(self, source):
            self.source = source

        def get_function(self, name):
            return compile_kernel(cpu, name, edit(self.source), plugin.device.OPTIONS)

    memory = SimpleNamespace(OutOfMemoryError=MemoryError)
    cupy = SimpleNamespace(
        array=lambda array, order: upload(array),
        ascontiguousarray=upload,
        asnumpy=np.array,
        concatenate=lambda arrays: upload(np.concatenate(arrays)),
        cuda=SimpleNamespace(Module=Module, compiler=None, memory=memory),
        dot=np.dot,
        empty=allocate,
        empty_like=lambda array: allocate(array.shape, array.dtype),
        ones=lambda shape, dtype: upload(np.ones(shape, dtype)),
    )
    stand_ins = {"cupy": cupy, "cupy.cuda": cupy.cuda}
    plugin = fresh_plugin(cpu, "harness_implementations.cupy", stand_ins, to_binary=str)
    return plugin
