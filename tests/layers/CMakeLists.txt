# The layers hold: a wrong include does not compile, and a wrong USES does not configure.

# Compiles an include of `header` with just what `folder` can see.
function(include_test folder header verdict)
  hotconf_targets(layer ${folder})
  set(name "layers: ${folder} ${verdict} ${header}")
  set(paths "$<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>")
  add_test(NAME ${name} COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only "-I$<JOIN:${paths},;-I>"
                   -include ${header} -x c++ /dev/null)
  if(verdict STREQUAL "cannot include")
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${header})
      message(FATAL_ERROR "${header} is gone, so its test would prove nothing")
    endif()
    set_tests_properties(${name} PROPERTIES
                         PASS_REGULAR_EXPRESSION "${header}(: No such file|' file not found)")
  endif()
endfunction()

include_test(config base/core/result.h "can include")
include_test(config base/loop/loop.h "cannot include")
include_test(base/kube config/snapshot.h "cannot include")
include_test(agent/roles/extender agent/roles/admission/review.h "cannot include")
include_test(agent/roles/outputs/role agent/engine/reload/engine.h "cannot include")

function(order_test folder used)
  set(name "layers: ${folder} may not use ${used}")
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -Dfolder=${folder} -Dused=${used}
           -P ${CMAKE_CURRENT_SOURCE_DIR}/order.cmake)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${folder} may not use ${used}")
endfunction()

order_test(base/kube config)
order_test(agent/engine/reload agent/host/admin)
order_test(agent/roles/extender agent/roles/admission)
