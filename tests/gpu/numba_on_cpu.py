"""The `numba-cuda` plugin, compiled by numba-cuda, with that same LLVM IR run on the CPU.

Unlike Numba's simulator, this runs the typed code, at full block size, and quickly.
"""

import ctypes
import re
from functools import cache, partial
from unittest import mock

import numpy as np

from tests.gpu.assembling import ARCHITECTURES
from tests.gpu.cpu import Launch, allocate, as_c, fresh_plugin, upload


def with_library(to_ptx, *arguments):
    """The PTX, and Numba's library behind it. The public functions do not give its IR."""
    from numba.cuda.codegen import CUDACodeLibrary

    method = CUDACodeLibrary._ensure_cc
    with mock.patch.object(CUDACodeLibrary, "_ensure_cc", autospec=True, side_effect=method) as spy:
        return to_ptx(*arguments), spy.call_args.args[0]


@cache
def compile_for_gpus(kernel, signature):
    """The PTX for each architecture, the IR, and the kernel's name in them."""
    from harness_implementations.numba_cuda.compiling import to_ptx

    capabilities = {architecture: divmod(architecture, 10) for architecture in ARCHITECTURES}
    _, library = with_library(to_ptx, kernel, signature, min(capabilities.values()))
    ptx = {architecture: library.get_asm_str(cc=cc) for architecture, cc in capabilities.items()}
    (ir,) = library.llvm_strs
    return ptx, ir, library._entry_name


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
    # Older LLVMs need typed pointers, which newer ones read as `ptr`.
    ir += "\ndefine void @entry(i8** %values) {\n"
    for n, kind in enumerate(types):
        pointer = "ptr" if kind == "ptr" else f"{kind}*"
        ir += f"%slot{n} = getelementptr i8*, i8** %values, i64 {n}\n"
        ir += f"%bytes{n} = load i8*, i8** %slot{n}\n"
        ir += f"%address{n} = bitcast i8* %bytes{n} to {pointer}\n"
        ir += f"%value{n} = load {kind}, {pointer} %address{n}\n"
    listed = ", ".join(f"{kind} %value{n}" for n, kind in enumerate(types))
    ir += f'call void @"{name}"({listed})\nret void\n}}'

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=1, jit=True)
    module = llvm.parse_assembly(ir)
    passes = llvm.create_pass_builder(machine, llvm.PipelineTuningOptions(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def flattened(argument):
    """Numba passes an array as its fields."""
    if not isinstance(argument, np.ndarray):
        return [argument]
    return [0, 0, argument.size, argument.itemsize, argument, *argument.shape, *argument.strides]


def launch(cpu, kernel, blocks, *arguments):
    signature = tuple((np.asarray(argument).dtype, np.ndim(argument)) for argument in arguments)
    ptx, ir, name = compile_for_gpus(kernel, signature)
    entry = ctypes.c_void_p(compile_for_cpu(cpu.scheduler, ir, name).get_function_address("entry"))
    values = [as_c(value) for argument in arguments for value in flattened(argument)]
    grid = blocks if isinstance(blocks, tuple) else (blocks,)
    cpu.run(Launch(kernel.function.__name__, grid, ptx), entry, kernel.threads, arguments, values)


def copy(target, source):
    np.copyto(target, source.reshape(target.shape), casting="no")


def load(cpu):
    # Before `fresh_plugin`, which forgets what it imports: libraries cannot be imported twice.
    import harness_implementations.numba_cuda.device  # noqa: F401

    memory = {"empty": allocate, "copy": copy, "to_device": upload, "to_host": np.array}
    return fresh_plugin(
        cpu, "harness_implementations.numba_cuda", launch=partial(launch, cpu), **memory
    )
