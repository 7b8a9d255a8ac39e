source_filename = "a\22b.c"
target datalayout = "e"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline
define internal i32 @"\01f g"(ptr %0, i64 %1) #0 {
  call void @llvm.instrprof.increment(ptr @f, i64 -7, i32 2, i32 0)
  call void @llvm.instrprof.callsite(ptr @f, i64 -7, i32 2, i32 1, ptr %0)
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %0, ptr getelementptr (i8, ptr @x, i64 1), i64 %1, i1 false)
  %3 = call i32 @memcmp(ptr %0, ptr %0, i64 %1) #0
  ret i32 %3
}

declare void @handle_request()

define linkonce_odr void @h() {
  unreachable
}

attributes #0 = { nobuiltin }

!0 = !{i32 1, !"EnableSplitLTOUnit", i32 1}
