# Cross-compiles for Windows with MinGW's GCC, and runs the tests under Wine. On Debian this needs
# gcc-mingw-w64-x86-64-win32, wine and wine64.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
