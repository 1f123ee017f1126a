// Code that a sanitizer checks is skipped.
//
// DEFINE: %{check} = not grep loopswap_enter host.ll && FileCheck %s < k.c.json
// RUN: %embed -O1 -fsanitize=address | count 0 && %{check}
// RUN: %embed -O1 -fsanitize=thread | count 0 && %{check}
// RUN: %embed -O1 -fsanitize=memory | count 0 && %{check}
// RUN: %embed -O1 -fsanitize=undefined | count 0 && %{check}
// CHECK: {{checked by a sanitizer|calls .*overflow}}

void kernel(int n, int* a) {
  while (n--) a[n] += n;
}
