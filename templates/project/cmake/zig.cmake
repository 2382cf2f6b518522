# Cortex-M4F with the Clang and LLD inside zig: `pip install ziglang`, or -DHAR_ZIG=/path/to/zig.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)

if(NOT HAR_ZIG)
  find_program(HAR_PYTHON NAMES python3 python)
  execute_process(COMMAND "${HAR_PYTHON}" -c "import ziglang; print(ziglang.__path__[0])"
                  OUTPUT_VARIABLE ziglang OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(HAR_ZIG zig HINTS "${ziglang}")
  if(NOT HAR_ZIG)
    message(FATAL_ERROR "zig was not found. Run `pip install ziglang`, or pass -DHAR_TOOLCHAIN=gcc.")
  endif()
endif()
file(REAL_PATH "${HAR_ZIG}" zig)
cmake_path(GET zig PARENT_PATH zig_home)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH project_home)

# `zig clang` and `zig ld.lld` are called directly. `zig cc` would first spend half a minute building
# a runtime library that the firmware does not use. CMake is told what it would otherwise probe for.
foreach(language C ASM)
  set(CMAKE_${language}_COMPILER "${zig}")
  set(CMAKE_${language}_COMPILER_ID_RUN TRUE)
  set(CMAKE_${language}_COMPILER_FORCED TRUE)
  set(CMAKE_${language}_COMPILER_ID Clang)
  set(CMAKE_${language}_COMPILER_VERSION 22)
  set(CMAKE_${language}_FLAGS_INIT "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
endforeach()
set(CMAKE_C_STANDARD_COMPUTED_DEFAULT 17)
set(CMAKE_C_EXTENSIONS_COMPUTED_DEFAULT ON)
string(APPEND CMAKE_C_FLAGS_INIT
       " -O2 -meabi gnu -fomit-frame-pointer -ffunction-sections -fdata-sections -fno-unwind-tables -nostdinc"
       " -isystem \"${zig_home}/lib/include\" -isystem \"${project_home}/app/libc\"")
set(HAR_FOR_SIZE -Oz)
set(HAR_PLAIN_LOOPS -fno-builtin -fno-unroll-loops)

foreach(language C ASM)
  set(CMAKE_${language}_COMPILE_OBJECT
      "\"${zig}\" clang <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c <SOURCE>")
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "\"${zig}\" ar rcs <TARGET> <OBJECTS>")
endforeach()
set(CMAKE_C_LINK_EXECUTABLE "\"${zig}\" ld.lld --gc-sections <LINK_FLAGS> <OBJECTS> <LINK_LIBRARIES> -o <TARGET>")
set(CMAKE_LINK_DEPENDS_USE_LINKER FALSE)
