; The tool takes a plain function, and can print it in each of its forms.
;
; RUN: %opt %s --size n=8 --verify-each --check-values --target sse2 --print-after all \
; RUN:   | FileCheck %s
; CHECK-LABEL: // after fold-sizes
; CHECK: define i32 @loopswap.region(i64 %n, ptr %a, ptr %out)
; CHECK: icmp slt i64 %next, 8
; CHECK-LABEL: // after draft-tree
; CHECK: element[i] = a[8*i]
; CHECK-LABEL: // after finish-tree
; CHECK: sum = sum + a[8*i]
; CHECK: out[0] = sum
; CHECK-LABEL: // after delinearize
; CHECK: sum = sum + a[i]
; CHECK-LABEL: // after emit-ir
; CHECK: alloca
; CHECK-LABEL: // after clean-up-ir
; CHECK-NOT: alloca
; CHECK-LABEL: // after generate-code
; CHECK: addsd
;
; RUN: %opt %s --bound 0=8 --stop-after raise | FileCheck %s --check-prefix BOUND
; BOUND: param n input 0 typical 8

define double @total(i64 %n, ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %sum.next, %loop ]
  %address = getelementptr inbounds double, ptr %a, i64 %i
  %element = load double, ptr %address
  %sum.next = fadd double %sum, %element
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret double %sum.next
}
