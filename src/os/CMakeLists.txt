target_sources(warpfold_objects PRIVATE
  files.c float_mode.c machine.c pool.c private_folder.c process.c quota.c tier.c)
