target_sources(warpfold_objects PRIVATE
  files.c library.c machine.c memory.c pool.c process.c threads.c)

# What only a program may do, and so is no part of libwarpfold: terminals, signals and sockets.
add_library(warpfold_os_application STATIC EXCLUDE_FROM_ALL application.c sockets.c)
target_include_directories(warpfold_os_application PUBLIC ..)
target_link_libraries(warpfold_os_application PUBLIC warpfold_static)
