#include "harness.h"

const wf_driver *driver;

void use_device(cu_device device) {
    cu_context *context;
    while (driver->context_pop(&context) == CU_OK) continue;
    assert_driver(driver->context_retain(&context, device));
    assert_driver(driver->context_push(context));
}

int start_driver(void **state) {
    (void)state;
    driver = wf_emu_driver();
    assert_driver(driver->init(0));
    use_device(WF_EMU_SMALL);
    return 0;
}

cu_function *load_kernel(const wf_image *image, const char *name) {
    cu_module *module;
    cu_function *kernel;
    assert_driver(driver->module_load(&module, image->emulator));
    assert_driver(driver->module_function(&kernel, module, name));
    return kernel;
}

cu_result launch(cu_function *kernel, unsigned blocks, unsigned threads, unsigned shared_bytes,
                 void **arguments) {
    return driver->launch(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, NULL, arguments, NULL);
}
