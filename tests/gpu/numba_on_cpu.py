"""The `numba-cuda` plugin, compiled by numba-cuda, with that same LLVM IR run on the CPU.

Unlike Numba's simulator, this runs the typed code, at full block size, and quickly.
"""

import ctypes
import re
from functools import cache, partial
from types import SimpleNamespace
from unittest import mock

import numpy as np

from tests.gpu.cpu import Launch, allocate, as_c, fresh_plugin


@cache
def compile_for_sm90(kernel, types):
    """PTX and IR as a first launch would make them. The public functions do not give the IR."""
    from numba.cuda import codegen, dispatcher

    h100 = SimpleNamespace(compute_capability=(9, 0))
    with (
        mock.patch.object(dispatcher, "get_current_device", lambda: h100),
        mock.patch.object(codegen.CUDACodeLibrary, "_ensure_cc", lambda *_: (9, 0)),
    ):
        compiled = dispatcher._Kernel(kernel.py_func, types, **kernel.targetoptions)
        (ir,) = compiled.library.llvm_strs
        return compiled.library.get_asm_str(), ir, compiled.entry_name


@cache
def compile_for_cpu(scheduler, ir, name):
    import llvmlite.binding as llvm

    ir = re.sub(r'^(target |@"llvm.used"|!nvvm).*', "", ir, flags=re.MULTILINE)
    ir = re.sub(r"llvm\.nvvm\.(read\.ptx\.sreg\.)?", "shim.", ir)
    ir = re.sub(r'@"__nv_(\w+)"', r'@"\1"', ir)  # The C library has the same functions.
    for symbol in set(re.findall(r'@"shim\.([\w.]+)"', ir)):
        function = getattr(scheduler, symbol.replace(".", "_"))
        llvm.add_symbol(f"shim.{symbol}", ctypes.cast(function, ctypes.c_void_p).value)

    types = [str(a.type) for a in llvm.parse_assembly(ir).get_function(name).arguments]
    ir += "\ndefine void @entry(ptr %values) {\n"
    for n, kind in enumerate(types):
        ir += f"%slot{n} = getelementptr ptr, ptr %values, i64 {n}\n"
        ir += f"%address{n} = load ptr, ptr %slot{n}\n%value{n} = load {kind}, ptr %address{n}\n"
    listed = ", ".join(f"{kind} %value{n}" for n, kind in enumerate(types))
    ir += f'call void @"{name}"({listed})\nret void\n}}'

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=1, jit=True)
    module = llvm.parse_assembly(ir)
    passes = llvm.create_pass_builder(machine, llvm.PipelineTuningNetworkSettings(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def flattened(argument):
    """Numba passes an array as its fields."""
    if not isinstance(argument, np.ndarray):
        return [argument]
    return [0, 0, argument.size, argument.itemsize, argument, *argument.shape, *argument.strides]


def launch(cpu, kernel, blocks, threads, *arguments):
    from numba.cuda.typing.typeof import typeof

    ptx, ir, name = compile_for_sm90(kernel, tuple(map(typeof, arguments)))
    entry = ctypes.c_void_p(compile_for_cpu(cpu.scheduler, ir, name).get_function_address("entry"))
    values = [as_c(value) for argument in arguments for value in flattened(argument)]
    grid = blocks if isinstance(blocks, tuple) else (blocks,)
    cpu.run(Launch(kernel.__name__, grid, ptx), entry, threads, arguments, values)


def load(cpu):
    import numba.cuda  # noqa: F401  (Before `fresh_plugin`, which forgets what it imports.)

    def adapt(device):
        device.launch = partial(launch, cpu)
        device.empty, device.copy, device.to_host = allocate, np.copyto, np.array

    return fresh_plugin("harness_implementations.numba_cuda", adapt=adapt)
