# Cortex-M4F with arm-none-eabi-gcc and its C library, from the PATH.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_ASM_COMPILER arm-none-eabi-gcc)
set(CMAKE_ASM_FLAGS_INIT "-mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
# Not -ffreestanding: it stops memcpy being inlined, and CMSIS-NN loads every word through memcpy.
set(CMAKE_C_FLAGS_INIT "${CMAKE_ASM_FLAGS_INIT} -O2 -ffunction-sections -fdata-sections")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-nostartfiles -Wl,--gc-sections")
set(HAR_FOR_SIZE -Os)
set(HAR_PLAIN_LOOPS -fno-builtin -fno-tree-loop-distribute-patterns)
