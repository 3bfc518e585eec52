<instance>
  <presentation name="apart" maximize="false"/>
  <agents><agent name="p"/><agent name="q"/></agents>
  <domains><domain name="d">1..3</domain></domains>
  <variables>
    <variable name="x" domain="d" agent="p"/>
    <variable name="y" domain="d" agent="p"/>
    <variable name="z" domain="d" agent="q"/>
  </variables>
  <relations><relation name="r" arity="2" semantics="soft" defaultCost="1">0:1 2|5:2 2|3 3</relation></relations>
  <predicates>
    <predicate name="far">
      <parameters>int A int B</parameters>
      <expression><functional>gt(abs(sub(A,B)),0)</functional></expression>
    </predicate>
  </predicates>
  <constraints>
    <constraint name="c0" scope="x y" reference="r"/>
    <constraint name="c1" scope="y z" reference="far"><parameters>y z</parameters></constraint>
  </constraints>
</instance>
