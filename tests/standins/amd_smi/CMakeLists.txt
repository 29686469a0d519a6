foreach(major 26 27 28)
    add_library(amd_smi_${major} MODULE amd_smi.c)
    target_compile_definitions(amd_smi_${major} PRIVATE MAJOR=${major})
endforeach()
