add_executable(gpugauge-witness main.c)
target_include_directories(gpugauge-witness PRIVATE ..)
install(TARGETS gpugauge-witness)
